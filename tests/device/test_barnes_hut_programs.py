from helpers import load_built_in


def test_every_program_compiles_and_the_walk_leaves_room_for_16_warps():
    used = {p.name: p.compile("sm_90") for p in load_built_in("barnes_hut").programs(1e-3, None, 4, None)}
    walk = used.pop("walk")
    assert walk.registers <= 128 and walk.local_bytes <= 32
    assert len(used) == 13 and not any(each.local_bytes for each in used.values())
