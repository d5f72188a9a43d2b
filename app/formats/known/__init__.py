"""The exports of other programs, each as a description that one generic step applies."""
