package nl80211

import (
	"encoding/binary"
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// firewall is an nftables socket. The kernel removes its table when it closes, and lets nothing else touch that.
type firewall struct{ conn *netlink.Conn }

func (f *firewall) close() error {
	if f.conn == nil {
		return nil
	}
	return f.conn.Close()
}

// dropAll keeps what an interface receives from the machine's IP stack. Packet sockets come before that, and still get it.
func (f *firewall) dropAll(index uint32, name string) (err error) {
	const (
		owned = 0x2 // NFT_TABLE_F_OWNER
		drop  = 0   // NF_DROP
	)
	if f.conn, err = netlink.Dial(unix.NETLINK_NETFILTER, nil); err != nil {
		return err
	}
	table := fmt.Sprint("airbridge-", index)
	addTable, err := nftablesCommand(unix.NFT_MSG_NEWTABLE, netlink.Excl, func(e *netlink.AttributeEncoder) {
		e.String(unix.NFTA_TABLE_NAME, table)
		e.Uint32(unix.NFTA_TABLE_FLAGS, owned)
	})
	if err != nil {
		return err
	}
	addChain, err := nftablesCommand(unix.NFT_MSG_NEWCHAIN, netlink.Acknowledge, func(e *netlink.AttributeEncoder) {
		e.String(unix.NFTA_CHAIN_TABLE, table)
		e.String(unix.NFTA_CHAIN_NAME, "ingress")
		e.String(unix.NFTA_CHAIN_TYPE, "filter")
		e.Uint32(unix.NFTA_CHAIN_POLICY, drop)
		nest(e, unix.NFTA_CHAIN_HOOK, func(e *netlink.AttributeEncoder) {
			e.Uint32(unix.NFTA_HOOK_HOOKNUM, unix.NF_NETDEV_INGRESS)
			e.Uint32(unix.NFTA_HOOK_PRIORITY, 0)
			e.String(unix.NFTA_HOOK_DEV, name)
		})
	})
	if err != nil {
		return err
	}
	if _, err := f.conn.SendMessages([]netlink.Message{batchMark(unix.NFNL_MSG_BATCH_BEGIN), addTable, addChain, batchMark(unix.NFNL_MSG_BATCH_END)}); err != nil {
		return err
	}
	_, err = f.conn.Receive() // The first error, or else the one acknowledgement.
	return err
}

func nftablesCommand(command netlink.HeaderType, flags netlink.HeaderFlags, write attributes) (netlink.Message, error) {
	e := netlink.NewAttributeEncoder()
	e.ByteOrder = binary.BigEndian
	write(e)
	data, err := e.Encode()
	return netlink.Message{
		Header: netlink.Header{Type: unix.NFNL_SUBSYS_NFTABLES<<8 | command, Flags: netlink.Request | netlink.Create | flags},
		Data:   append([]byte{unix.NFPROTO_NETDEV, unix.NFNETLINK_V0, 0, 0}, data...),
	}, err
}

// batchMark begins or ends a run of commands that take effect together.
func batchMark(kind netlink.HeaderType) netlink.Message {
	return netlink.Message{
		Header: netlink.Header{Type: kind, Flags: netlink.Request},
		Data:   []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES},
	}
}
