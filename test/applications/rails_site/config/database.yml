test:
  adapter: postgresql
  database: bank_test
