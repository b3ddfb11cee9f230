"""Taylor analysis and linear algebra. It proposes parts, and the search solves them."""
