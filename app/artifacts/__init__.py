"""An installation's home, and what is derived from its database: snapshots, model files, backups and worlds."""
