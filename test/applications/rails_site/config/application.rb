# A Rails application whose tests send concurrent requests.  It connects as the PG* variables say.
require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "rails/test_unit/railtie"

class Bank < Rails::Application
  config.load_defaults 6.1
  config.eager_load = config.cache_classes = true
  config.action_controller.allow_forgery_protection = false
  config.action_dispatch.show_exceptions = false
  routes.append { post ":id/:amount" => "accounts#deposit" }
end
