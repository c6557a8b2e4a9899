package main

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// synthetic stands in for an API server that costs nothing: it answers a watch
// with an empty list, and on cue with creations that were encoded beforehand.
type synthetic struct {
	emptyList, creations bytes.Buffer
}

func newSynthetic(secrets int) (*synthetic, error) {
	s := &synthetic{}
	end := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: "1", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
	}}
	if err := writeFrame(&s.emptyList, watch.Bookmark, end); err != nil {
		return nil, err
	}
	for i := range secrets {
		secret := newSecret(i, secretBytes)
		secret.UID, secret.ResourceVersion, secret.CreationTimestamp = uuid.NewUUID(), strconv.Itoa(i+2), metav1.Now()
		if err := writeFrame(&s.creations, watch.Added, secret); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func writeFrame(to *bytes.Buffer, what watch.EventType, secret *corev1.Secret) error {
	object, err := runtime.Encode(protobufCodec, secret)
	if err != nil {
		return err
	}
	frame, err := (&metav1.WatchEvent{Type: string(what), Object: runtime.RawExtension{Raw: object}}).Marshal()
	to.Write(binary.BigEndian.AppendUint32(nil, uint32(len(frame))))
	to.Write(frame)
	return err
}

// serve writes a kubeconfig that leads to the source. Closing cue sends the creations.
func (s *synthetic) serve(b *bench, kubeconfig string, cue <-chan struct{}) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/secrets", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
		send := func(frames *bytes.Buffer) {
			_, _ = w.Write(frames.Bytes()) // A failure shows as missing events.
			_ = http.NewResponseController(w).Flush()
		}
		if r.URL.Query().Has("sendInitialEvents") {
			send(&s.emptyList)
			select {
			case <-cue:
				send(&s.creations)
			case <-r.Context().Done():
			}
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	server := httptest.NewServer(mux)
	b.later(server.Close)
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "synthetic",
		Contexts:       map[string]*clientcmdapi.Context{"synthetic": {Cluster: "synthetic"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"synthetic": {Server: server.URL}},
	}, kubeconfig)
}
