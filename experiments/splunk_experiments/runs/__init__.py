"""What all long work shares: folders and their locks, settings, versions and workers."""
