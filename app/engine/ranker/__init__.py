"""The ranker of `auto`: a sum of one curve for each feature, and how the curves are learned."""
