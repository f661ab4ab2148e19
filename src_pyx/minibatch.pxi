# The mini-batch update.
