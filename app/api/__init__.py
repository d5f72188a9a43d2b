"""HTTP: routes, schemas, errors and middleware. No mathematics and no SQL."""
