"""Everything that outlives a process: rows in a database, and files in a folder or a bucket."""
