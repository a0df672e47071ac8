# Failing disks, and the soak.
