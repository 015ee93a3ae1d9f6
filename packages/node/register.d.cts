// Importing this points the SDK at tenter, and makes a hook that throws say no.
export {};
