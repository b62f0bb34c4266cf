// Command control runs a tailnet for the tests: a control server, a relay and STUN on one address.
// It also serves a folder, which stands in for the vendor's apt repository.
//
// The tests steer it over HTTP:
//
//	POST /test/ssh/{accept,check,deny}      what Tailscale SSH does with the user pi
//	POST /test/traffic/{allow,deny}/{node}  whether the node may open connections to the others
//	POST /test/expire/{node}                expire the node's key
//	POST /test/auth-key/{required,waived}   the library asks even a restarted node for the key, unless waived
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"tailscale.com/derp/derpserver"
	"tailscale.com/net/stunserver"
	"tailscale.com/syncs"
	"tailscale.com/tailcfg"
	"tailscale.com/tstest/integration/testcontrol"
	"tailscale.com/types/key"
	"tailscale.com/util/must"
)

var expiredKeys syncs.Map[tailcfg.NodeID, key.NodePublic]

func main() {
	ip := flag.String("ip", "", "this host's address")
	authKey := flag.String("auth-key", "", "the key that nodes must present")
	packages := flag.String("packages", "", "the folder to serve as /packages/")
	flag.Parse()

	server := &testcontrol.Server{
		ExplicitBaseURL:  "http://" + *ip,
		RequireAuthKey:   *authKey,
		DERPMap:          startRelay(*ip), // nil would mean the vendor's relays
		MagicDNSDomain:   "hive.test",
		AllNodesSameUser: true,
		AllOnline:        true,
	}
	actions := map[string]*tailcfg.SSHAction{
		"accept": {Accept: true, AllowLocalPortForwarding: true, AllowRemotePortForwarding: true},
		// The node asks this address for a verdict until it gets one, and it never does.
		"check": {
			Message:         "# Tailscale SSH requires an additional check.\n# To authenticate, visit: " + server.BaseURL() + "/a/check\n",
			HoldAndDelegate: "https://unused/generate_204",
		},
	}
	server.SSHPolicy = sshPolicy(actions["accept"])
	server.HoldMapRequest = func(request *tailcfg.MapRequest) func() {
		finishRenewal(server, server.Node(request.NodeKey))
		return nil
	}

	mux := http.NewServeMux()
	// The library panics on an address that it does not know, so it gets only its own.
	for _, path := range []string{"/key", "/ts2021", "/generate_204"} {
		mux.Handle(path, server)
	}
	mux.Handle("/packages/", http.StripPrefix("/packages/", http.FileServer(http.Dir(*packages))))
	mux.HandleFunc("POST /test/ssh/{action}", func(_ http.ResponseWriter, r *http.Request) {
		server.SetSSHPolicy(sshPolicy(actions[r.PathValue("action")]))
	})
	mux.HandleFunc("POST /test/traffic/{verdict}/{node}", onNode(server, func(node *tailcfg.Node, r *http.Request) {
		for _, peer := range server.AllNodes() {
			server.SetJailed(peer.Key, node.Key, r.PathValue("verdict") == "deny")
		}
	}))
	mux.HandleFunc("POST /test/expire/{node}", onNode(server, func(node *tailcfg.Node, _ *http.Request) {
		node.KeyExpiry, node.Expired = time.Now().Add(-time.Hour), true
		expiredKeys.Store(node.ID, node.Key)
		server.UpdateNode(node)
	}))
	mux.HandleFunc("POST /test/auth-key/{rule}", func(_ http.ResponseWriter, r *http.Request) {
		server.RequireAuthKey = map[string]string{"required": *authKey}[r.PathValue("rule")]
	})
	log.Fatal(http.ListenAndServe(net.JoinHostPort(*ip, "80"), mux))
}

// finishRenewal revives an expired node that has logged in with a new key.
// The library copies the old expiry to the new key, and keeps the old key as a twin of the node.
func finishRenewal(server *testcontrol.Server, node *tailcfg.Node) {
	if node == nil {
		return
	}
	old, expired := expiredKeys.Load(node.ID)
	if !expired || old == node.Key {
		return
	}
	expiredKeys.Delete(node.ID)
	nameless := new(tailcfg.Hostinfo).View()
	server.UpdateNode(&tailcfg.Node{ID: node.ID + 1000, Key: old, User: node.User, Hostinfo: nameless, Expired: true})
	node.KeyExpiry, node.Expired = time.Time{}, false
	server.UpdateNode(node)
}

// sshPolicy applies the action to anyone who asks for the user pi. With no action, nothing is allowed.
func sshPolicy(action *tailcfg.SSHAction) *tailcfg.SSHPolicy {
	if action == nil {
		return &tailcfg.SSHPolicy{}
	}
	return &tailcfg.SSHPolicy{Rules: []*tailcfg.SSHRule{{
		Principals: []*tailcfg.SSHPrincipal{{Any: true}},
		SSHUsers:   map[string]string{"pi": "pi"},
		Action:     action,
	}}}
}

// onNode makes a handler that changes the node named in the request's path.
func onNode(server *testcontrol.Server, change func(*tailcfg.Node, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusNotFound
		for _, node := range server.AllNodes() {
			if node.Hostinfo.Hostname() == r.PathValue("node") {
				change(node, r)
				status = http.StatusOK
			}
		}
		w.WriteHeader(status)
	}
}

func startRelay(ip string) *tailcfg.DERPMap {
	relay := httptest.NewUnstartedServer(derpserver.Handler(derpserver.New(key.NewNode(), log.Printf)))
	relay.Listener.Close()
	relay.Listener = must.Get(net.Listen("tcp", net.JoinHostPort(ip, "443")))
	relay.StartTLS()

	stun := stunserver.New(context.Background())
	must.Do(stun.Listen(net.JoinHostPort(ip, "3478")))
	go stun.Serve()

	node := &tailcfg.DERPNode{Name: "relay", RegionID: 1, HostName: ip, IPv4: ip, IPv6: "none", InsecureForTests: true}
	return &tailcfg.DERPMap{Regions: map[int]*tailcfg.DERPRegion{
		1: {RegionID: 1, RegionCode: "test", Nodes: []*tailcfg.DERPNode{node}},
	}}
}
