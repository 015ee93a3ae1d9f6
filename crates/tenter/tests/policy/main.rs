//! The policy on the real runtime: what the model and the application receive, and what happens
//! to the files. Only the model is scripted.

mod approve;
mod guard;
mod masking;
mod prompts;
mod recovery;
mod results;
mod run;
