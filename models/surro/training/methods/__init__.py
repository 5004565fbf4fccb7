"""The ways of getting a network. Each defines a `Method`, and `plan` says when it runs."""
