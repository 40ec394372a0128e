package account

import (
	"slices"

	"airbridge/sunrise/catalogue"
)

// Plugs returns the plug in each lane of something that has a definition. An empty lane is nil.
func (a Account) Plugs(p Placed) (plugs [catalogue.Lanes]*catalogue.Item) {
	if p.Item != nil && p.Item.OwnPlugs {
		for lane, hash := range p.Item.Plugs {
			if hash != 0 {
				plugs[lane] = a.Catalogue.ByHash(hash)
			}
		}
		return plugs
	}
	for lane, socket := range p.Definition.Sockets {
		if socket.Default != nil {
			plugs[lane] = a.Catalogue.Item(*socket.Default)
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
	plug, plugs := a.Catalogue.Item(index), a.Plugs(p)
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
