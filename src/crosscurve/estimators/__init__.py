"""The learners as scikit-learn estimators: each is the batch of one."""
