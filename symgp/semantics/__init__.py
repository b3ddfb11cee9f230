"""What expressions do on data: values, impact, constant fitting and the bank."""
