"""Files on a disk or in a bucket, and the output folders of the commands."""
