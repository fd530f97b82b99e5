from tests.support.mpi_launcher import costs


def test_a_tensor_over_2_gib(tnio):
    """Two sites on three ranks, so that one rank owns nothing and an offset passes 4 GiB."""
    mib = 2100
    assert sorted(cost["share"] for cost in costs(3, "checkpoint", "point", 2, mib)) == [
        0,
        mib,
        mib,
    ]
    tnio("verify", "point")
    tnio("verify", "point/state.tnio")
    for cost in costs(2, "resume", "point", 2, mib):
        assert mib - 10 <= cost["memory"] <= mib + 20
