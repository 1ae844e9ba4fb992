package fetch

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file reads the variables and files of the hub's own client, huggingface_hub, as it does.

const defaultHubTimeout = 10 * time.Second

func hubEndpoint() string {
	return strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
}

func hubOffline() bool {
	return isTrue(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE")))
}

// hubToken returns the token in the environment, or else the one that hf auth login saved.
func hubToken() string {
	if isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		return ""
	}
	if token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))); token != "" {
		return token
	}
	saved, _ := os.ReadFile(cmp.Or(pathIn("HF_TOKEN_PATH"), filepath.Join(hubHome(), "token"))) // most people have none
	return strings.TrimSpace(string(saved))
}

func hubTimeout(variable string) time.Duration {
	if seconds, err := strconv.ParseFloat(os.Getenv(variable), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	return defaultHubTimeout
}

// hubCache returns the folder in which the hub's own client keeps a model.
func hubCache(model string) string {
	root := cmp.Or(pathIn("HF_HUB_CACHE"), pathIn("HUGGINGFACE_HUB_CACHE"), filepath.Join(hubHome(), "hub"))
	dir, _ := filepath.Abs(filepath.Join(root, "models--"+strings.ReplaceAll(model, "/", "--"))) // if this fails, nothing is found there
	return dir
}

// hubHome is under ~/.cache on macOS too.
func hubHome() string {
	return cmp.Or(pathIn("HF_HOME"), filepath.Join(cmp.Or(pathIn("XDG_CACHE_HOME"), expand("~/.cache")), "huggingface"))
}

func pathIn(variable string) string { return expand(os.Getenv(variable)) }

func expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = "${HOME}" + path[1:]
	}
	return os.ExpandEnv(path)
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}
