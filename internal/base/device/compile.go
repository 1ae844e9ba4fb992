package device

// Compile runs XLA's compiler. Package allocator replaces it, to tidy the heap afterwards.
var Compile = func(compile func()) { compile() }
