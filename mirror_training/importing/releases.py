"""Where Apple's DMS-46 is published. Apple gives no checksums; a third party measured these."""

DMS46_URL = "https://docs-assets.developer.apple.com/ml-research/datasets/dms/dms46_v1.zip"
DMS46_ZIP_SHA256 = "3aa3645927148e9ed64571bcbd6997efcc07378eb14690db328b5530de8460c1"
DMS46_MODULE_SHA256 = "4261c0d88922c48116c4f5c4d5a04f6be25077d5b6840b2ff7f0aa068b5d9421"
