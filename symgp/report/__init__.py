"""Tables, documents, plots and code export."""
