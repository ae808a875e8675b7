"""What every layer needs: errors, checks on arguments, random generators and compiling."""
