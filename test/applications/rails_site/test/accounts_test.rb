ENV["RAILS_ENV"] = "test"
require_relative "../config/environment"
require "rails/test_help"

ActiveSupport::TestCase.parallelize(workers: 2)

class WrappedTest < ActiveSupport::TestCase
  test "create" do
    assert Account.create(balance: 5).persisted?
  end
end

class DepositTest < ActionDispatch::IntegrationTest
  self.use_transactional_tests = false

  { "atomic" => { atomic: true }, "autocommit" => {} }.each do |name, params|
    test name do
      id = Account.create(balance: 0).id
      sessions = [1, 2].to_h { |amount| [amount, open_session] }
      sessions.map { |amount, session| Thread.new { session.post "/#{id}/#{amount}", params: params } }
              .each(&:join)
      assert sessions.values.all? { |session| session.response.body.to_i > 0 }, "none is prepared"
    end
  end
end
