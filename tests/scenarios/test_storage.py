"""The storage's conformance suite, against a real S3 server."""

from machines import PROGRAMS


def test_an_s3_bucket_does_all_that_a_storage_must(s3, far):
    bucket = s3.new_bucket()
    far.env |= s3.variables | {"MIRROR_TEST_BUCKET": bucket}
    assert "All tests passed" in far.run(PROGRAMS / "mirror_tests", "[real_s3]")
    assert any(key.endswith(" a+é&/many/3/1099") for key in s3.keys(bucket))
