package experiment

// IsBuiltIn reports whether a decoder is one of caplab's own. A release vouches
// for the code of those, where a user's may change from one call to the next.
func IsBuiltIn(decoder Decoder) bool {
	switch decoder.(type) {
	case Transformer, LSTM, AttentionLSTM:
		return true
	}
	return false
}
