"""The processes that train: a supervisor, its workers, and what each does with a job."""
