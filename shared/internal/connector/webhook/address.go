package webhook

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const connectTimeout = 5 * time.Second // for each of a name's addresses

var errNotAllowed = errors.New("the receiver's address is not one that this server may push to")

// Networks are addresses that a server may push to although they are not public, by http too.
type Networks []netip.Prefix

// ParseNetworks reads networks such as 10.0.0.0/8.
func ParseNetworks(texts []string) (networks Networks, _ error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a network to push to: write an address and a length, such as 10.0.0.0/8 or 127.0.0.1/32", text)
		}
		networks = append(networks, prefix)
	}
	return networks, nil
}

func (n Networks) contain(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

// permit reports whether a request with that scheme may go to an address.
func (n Networks) permit(scheme string, address netip.Addr) bool {
	address = address.Unmap()
	return n.contain(address) || (scheme == "https" && isPublic(address))
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// reserved is what IANA sets aside besides the private, loopback, link-local and multicast ranges.
	// It includes the IPv6 ranges that can carry a private IPv4 address.
	reserved, _ = ParseNetworks([]string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24",
		"203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	})
)

func isPublic(address netip.Addr) bool {
	routable := address.IsGlobalUnicast() && (address.Is4() || globalIPv6.Contains(address))
	return routable && !address.IsPrivate() && !reserved.contain(address)
}

// network is how a sender reaches receivers. Tests replace it.
type network struct {
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// connect resolves a name, and dials the very addresses that it has checked, so the name cannot change in between.
func (s *Sender) connect(ctx context.Context, scheme, hostAndPort string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		return nil, err
	}
	addresses, err := s.network.lookUp(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	err = errNotAllowed
	for _, address := range addresses {
		if !s.allowed.permit(scheme, address) {
			continue
		}
		var conn net.Conn
		if conn, err = s.network.dial(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}
