"""What the API and the command line call: live datasets, writes and questions."""
