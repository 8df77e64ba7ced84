"""All that only PostgreSQL needs. This file imports nothing, because psycopg is optional."""
