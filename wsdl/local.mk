libebbtide_a_SOURCES += wsdl/call.h wsdl/documents.h wsdl/hid.h wsdl/reply.h
