"""Stand-ins for a hardware bench, which speak the devices' wire protocols.

`rack.Rack` puts them on loopback and pseudo-terminals and writes a bench file for them. Behind
them is a `world.World`: two boards and the air, scripted or in Renode.
"""
