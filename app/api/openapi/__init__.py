"""The OpenAPI document: FastAPI's draft, completed from what the routes already say."""
