"""What the interpreter does with a source file. It knows nothing of WIT, so it runs natively too."""
