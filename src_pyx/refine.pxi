# What refinement needs beyond Lloyd's steps.
