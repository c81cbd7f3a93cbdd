"""Pictures, joint reports and explanations."""
