package account

import (
	"slices"

	"airbridge/sunrise/catalogue"
)

// Plugged returns the plug in each lane of an item that the catalogue has. An empty lane is nil.
func (i *Item) Plugged(c *catalogue.Catalogue) (plugs [catalogue.Lanes]*catalogue.Item) {
	if i.OwnPlugs {
		for lane, hash := range i.Plugs {
			plugs[lane] = c.ByHash(hash)
		}
		return plugs
	}
	for lane, socket := range c.ByHash(i.Hash).Sockets {
		if socket.Default != nil {
			plugs[lane] = c.Item(*socket.Default)
		}
	}
	return plugs
}

// insertPlug takes the lane as a hint if hinted: the only lane that allows the plug will do too.
func (a *action) insertPlug(soid SOID, lane int, index catalogue.Index, hinted bool) error {
	_, p, err := a.owned(soid)
	if err != nil {
		return err
	}
	var allowing []int
	for i, socket := range p.Definition.Sockets {
		if slices.Contains(socket.Allowed, index) {
			allowing = append(allowing, i)
		}
	}
	if hinted && len(allowing) == 1 {
		lane = allowing[0]
	}
	plug, plugs := a.Catalogue.Item(index), p.Item.Plugged(a.Catalogue)
	if !slices.Contains(allowing, lane) || plugs[lane] == plug {
		return refuse("lane %d does not allow plug %d, or holds it", lane, index)
	}
	if err := a.charge(plug.InsertCost); err != nil {
		return err
	}
	if usual := p.Definition.Sockets[lane].Default; plug.Consumed && (usual == nil || *usual != index) {
		if err := a.drain(catalogue.Amount{Item: index, Quantity: 1}); err != nil {
			return err
		}
	}
	if !p.Item.OwnPlugs {
		p.Item.Plugs = [catalogue.Lanes]catalogue.Hash{}
		for i, usual := range plugs {
			if usual != nil {
				p.Item.Plugs[i] = usual.Hash
			}
		}
	}
	p.Item.OwnPlugs, p.Item.PlugCount, p.Item.Plugs[lane] = true, max(p.Item.PlugCount, uint8(len(p.Definition.Sockets))), plug.Hash
	a.Dressed = p.Equipped
	return nil
}
