// Package family registers every family of captioner. Adding one takes a package here, and a line below.
package family

import (
	_ "github.com/caplab/caplab/internal/model/family/scratch" // an encoder, and a decoder that is trained from nothing
	_ "github.com/caplab/caplab/internal/model/family/server"
	_ "github.com/caplab/caplab/internal/model/family/smolvlm" // SmolVLM, with LoRA
)
