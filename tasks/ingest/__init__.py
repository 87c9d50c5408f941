"""Getting news, prices and article bodies into the warehouse."""
