"""The log, which records what each label means and which parts exist."""
