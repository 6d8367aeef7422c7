//! Reading a module's `.tf` and `.tofu` files.
