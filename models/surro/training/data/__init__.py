"""What is known of a target, and how more can be had."""
