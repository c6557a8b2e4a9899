package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/producer"
)

const keyFileName = "fingerprint.key"

type producerPart struct {
	keyFile, previousKeyFile string
	rebaseline, adoptCluster string
}

func (p *producerPart) flags(f *pflag.FlagSet) {
	f.StringVar(&p.keyFile, "key-file", "", "`file` with the fingerprint key, made if missing (default "+keyFileName+" in the state directory)")
	f.StringVar(&p.previousKeyFile, "previous-key-file", "", "`file` with the key that --key-file replaces")
	f.StringVar(&p.rebaseline, "rebaseline", "", "`id` of a lost key that --key-file replaces")
	f.StringVar(&p.adoptCluster, "adopt-cluster", "", "kube-system `UID` of a cluster that this one replaces under the same name")
}

func (p *producerPart) build(s *session) (_ component, err error) {
	o := producer.Options{
		Cluster: s.cluster, Config: s.file.Producer, WithConfigMaps: s.file.Restart.ReloaderAnnotations,
		Rebaseline: p.rebaseline, AdoptCluster: p.adoptCluster, Logger: s.log, Metrics: s.metrics,
	}
	if p.previousKeyFile != "" {
		if o.PreviousKey, err = fingerprint.ReadFile(p.previousKeyFile); err != nil {
			return nil, fmt.Errorf("--previous-key-file: %w", err)
		}
	}
	if o.Key, err = p.key(s); err != nil {
		return nil, err
	}
	preferGC(producerGC)
	return producer.New(s.js, s.kube, o)
}

func (p *producerPart) key(s *session) ([]byte, error) {
	path := p.keyFile
	if path == "" {
		dir, err := s.stateDir()
		if err != nil {
			return nil, fmt.Errorf("find a place for the fingerprint key: %w, or --key-file", err)
		}
		path = filepath.Join(dir, keyFileName)
	}
	key, made, err := fingerprint.EnsureFile(path)
	if made {
		s.log.Info().Str("file", path).Msg("made a fingerprint key; keep it, and give every replica the same")
	}
	return key, err
}
