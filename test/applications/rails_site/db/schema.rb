ActiveRecord::Schema.define(version: 0) do
  create_table(:accounts, force: :cascade) { |table| table.integer :balance }
end
