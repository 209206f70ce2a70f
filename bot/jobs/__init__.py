"""Background work. Each job is safe to run twice and resumes after a crash."""
