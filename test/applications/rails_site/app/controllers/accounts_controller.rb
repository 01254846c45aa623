class AccountsController < ActionController::Base
  BOTH_HAVE_READ = Concurrent::CyclicBarrier.new(2)

  def deposit
    params[:atomic] ? Account.transaction { add } : add
    render plain: Account.connection.select_value("SELECT count(*) FROM pg_prepared_statements")
  end

  private def add
    account = Account.find(params[:id]) # the read
    BOTH_HAVE_READ.wait(60)
    account.update_column(:balance, account.balance + params[:amount].to_i) # the write
  end
end
