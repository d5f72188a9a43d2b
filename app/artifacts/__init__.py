"""An installation, and what is derived from its database: snapshots, model files, backups and synced states."""
