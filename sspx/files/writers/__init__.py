"""A module for each format that can declare samples other than plain grey and RGB. `can_store` says which."""
