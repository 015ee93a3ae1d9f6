//! A scripted model and the real runtime, for testing hooks without an account.
