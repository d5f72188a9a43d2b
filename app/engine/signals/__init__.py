"""What `auto` knows of a candidate. Each signal is one file, and `bank.py` lists them."""
